import numpy as np

from benchmarks.biased_models import CLUSTERS, biased_pool, induce_bias

TOPICS = [f"topic{number} subject{number}" for number in range(CLUSTERS)]
EXAMPLES = [(topic, label) for topic in TOPICS for label in ["ham"] * 80 + ["spam"] * 20]


def test_bias_drops_one_cluster_and_thins_only_the_majority():
    kept = induce_bias(EXAMPLES, majority_kept=0.25, seed=100)
    labels = [label for _, label in kept]
    assert len({text for text, _ in kept}) == CLUSTERS - 1
    assert labels.count("spam") == 20 * (CLUSTERS - 1)
    assert 0.15 < labels.count("ham") / (80 * (CLUSTERS - 1)) < 0.35


def test_a_pool_is_half_the_file_and_repeats_with_its_seed(tmp_path):
    (tmp_path / "sms-spam").mkdir()
    lines = [f"{label}\t{text} {label}word id{number}" for number, (text, label) in enumerate(EXAMPLES)]
    (tmp_path / "sms-spam" / "SMSSpamCollection").write_text("\n".join(lines))
    pool, again, other = (biased_pool("sms-spam", seed, tmp_path) for seed in (100, 100, 101))
    assert len(pool.texts) == len(lines) / 2
    assert all(f"{label}word" in text for text, label in zip(pool.texts, pool.gold, strict=True))
    assert np.array_equal(pool.confidences, again.confidences)
    assert pool.texts != other.texts
