"""Rows on their way out: pages, filters, changes and releases."""

import json
import random

import pytest

from corpus import change_feed
from corpus.labels import rename_labels
from labeling import removing
from leadline_client import NotFound, Refused, Unreachable
from tests.labeling.audited import predicted, work
from tests.shortcuts import answer, exported, run


def without_last_line(status, headers, body):
    return status, headers, b"".join(body.splitlines(keepends=True)[:-1])


def halved(status, headers, body):
    return status, headers, body[: len(body) // 2]


def test_pages_and_filters_agree_with_the_export(make_project, flaky, monkeypatch):
    remote, spoil = flaky
    metas = [{"n": n % 3, "tags": ["x", str(n)], "rare": n == 17 or None} for n in range(20)]
    project = make_project([{"text": "word " * (n + 1), "meta": meta} for n, meta in enumerate(metas)])
    make_project(["later"])
    rows = exported(project)
    monkeypatch.setattr("leadline_client.project.ROWS_A_PAGE", 3)
    monkeypatch.setattr("corpus.pulling.MOST_SCANNED", 7)
    monkeypatch.setattr("corpus.pulling.PAGE_CHARACTERS", 1000)
    spoil["search"] = [lambda *whole: whole, halved]
    assert remote.rows() == rows
    assert remote.rows({"n": ["0", 2.0]}) == [row for row in rows if row["meta"].get("n") in (0, 2)]
    assert remote.rows({"rare": True, "tags": "x"}) == [rows[17]]
    assert remote.rows(file=remote.files()[1]["id"]) == [rows[20]]
    assert remote.rows(ids=[5, "nobody", 2]) == [rows[1], rows[4]]


def test_changes_that_are_cut_short_are_pulled_again(make_project, flaky):
    remote, spoil = flaky
    project = make_project([{"id": key, "text": key} for key in "abc"], task="documents")
    cursor = remote.changes().cursor
    remote.remove(["a", "b"])
    remote.push([{"id": "a", "text": "new"}])
    spoil["changes"] = [without_last_line, halved]
    news = remote.changes(cursor)
    assert (news.rows, news.removed) == (exported(project)[1:], ["b"])
    quiet = remote.changes(news.cursor)
    assert (quiet.rows, quiet.removed, quiet.cursor) == ([], [], news.cursor)
    make_project(["x"], name="other").pulls.create(cursor="theirs", newest_sighting=0)
    with pytest.raises(Refused, match="did not give that cursor"):
        remote.changes("theirs")


class Reader:
    def __init__(self, project):
        self.project, self.cursor, self.copy, self.lines = project, "", {}, None

    def begin(self):
        """It has read everything, and has noted nothing yet."""
        self.lines = change_feed.changes(self.project, self.cursor)
        self.read = [next(self.lines)]

    def end(self):
        for change in map(json.loads, [*self.read, *self.lines]):
            if "row" in change:
                self.copy[change["row"]["id"]] = change["row"]
            self.copy.pop(change.get("removed"), None)
        self.cursor, self.lines = change["cursor"], None


@pytest.mark.parametrize("seed", range(3))
def test_no_reader_misses_a_change_however_pulls_overlap(seed, make_project, owner):
    rng, keys = random.Random(seed), "abcd"
    project = make_project([{"id": key, "text": key} for key in keys], ["x", "y"], task="documents")
    readers = [Reader(project) for _ in range(3)]
    for _ in range(120):
        key, reader, step = rng.choice(keys), rng.choice(readers), rng.randrange(10)
        names = list(project.labels.values_list("name", flat=True))
        if step == 0:
            make_project([{"id": key, "text": key, "meta": {"n": rng.randrange(2)}}])
        elif step == 1:
            removing.remove_documents(project, [key])
        elif step == 2 and (sentence := project.sentences.filter(text=key).first()):
            answer(project, owner, sentence, [rng.choice(names)], replace=True)
        elif step == 3:
            rename_labels(project, {0: (rng.choice("xz"), ""), 1: ("y", "")})
        elif reader.lines and step == 4:
            reader.lines = reader.lines.close()
        elif reader.lines:
            reader.end()
        elif step < 8:
            reader.begin()
        else:
            reader.begin()
            reader.end()
            assert reader.copy == {row["id"]: row for row in exported(project)}


@pytest.mark.one_machine
def test_a_release_is_checked_against_its_certificate(make_project, owner, flaky, tmp_path):
    remote, spoil = flaky
    project = predicted(make_project, count=120)
    with pytest.raises(NotFound, match="no release yet"):
        remote.release()
    work(project, owner)
    release = remote.release()
    spoil["export"] = [without_last_line]
    assert release.rows() == remote.release(1).rows() == exported(project)
    assert release.to_dataset().features["label"].names == ["a", "b"]
    export, certificate = release.save(tmp_path / "kept")
    run("check_certificate", certificate, export)
    spoil["export"] = [halved] * 7
    with pytest.raises(Unreachable, match="not the export"):
        release.save(tmp_path / "spoilt")
    assert list((tmp_path / "spoilt").iterdir()) == []
