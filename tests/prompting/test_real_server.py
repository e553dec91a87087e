"""A real OpenAI-compatible server on loopback: `transformers serve`, with a very small chat model."""

import json
import os
import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from corpus.tasks import scheme_of
from inference.sources.language.chat import ChatModel
from inference.sources.language.questions import Question
from inference.sources.language.recipe import Endpoint
from tests.prompting.helpers import BAD, CHAT_MODEL, GOOD, INSTRUCTION, OPTIONS, reviews, trips
from tests.servers import free_ports, is_listening, running
from tests.shortcuts import run

FILES = [
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
]

pytestmark = pytest.mark.one_machine


@pytest.fixture
def served():
    paths = [try_to_load_from_cache(CHAT_MODEL, name) or hf_hub_download(CHAT_MODEL, name) for name in FILES]
    folder, (port,) = str(Path(paths[0]).parent), free_ports(1)
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    quiet = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "OMP_NUM_THREADS": "1"}
    with running(command, lambda: is_listening(port), env=os.environ | quiet):
        yield {"url": f"http://127.0.0.1:{port}/v1", "model": folder, "timeout": 240, "concurrency": 1}


def test_a_real_server_labels_a_project_and_samples_its_reasoning(served, settings, make_project):
    settings.CHAT_ENDPOINTS = {"smol": served}
    project = make_project([*reviews(8), GOOD[1], BAD[1]])
    project.sentences.update(held_out=False)
    terms = ["--model", "smol", "--instruction", INSTRUCTION, "--shots", 4]
    in_use = json.loads(run("prompt", project.name, "start", *terms))["in_use"]
    assert (in_use["asked"], in_use["unusable"], in_use["leaves_machine"]) == (2, 0, True)
    assert {reply.text.strip() for reply in project.cached_replies.all()} <= set(OPTIONS)

    spans = make_project([*trips(20), "Ada Byron saw Oslo ."], name="spans")
    spans.sentences.update(held_out=False)
    terms = ["--model", "smol", "--word", "PER", "person", "--word", "LOC", "place", "--budget", 1000]
    expected = json.loads(run("prompt", "spans", *terms))["estimate"]["tokens"]
    in_use = json.loads(run("prompt", "spans", "start"))["in_use"]
    assert expected / 1.5 < in_use["tokens"] < 1.5 * expected and in_use["strings"] > in_use["unaligned"]
    assert "B-PER" in scheme_of(spans).tags(spans.sources.get().opinions.get().codes)

    parameters = {"max_tokens": 8, "generation_config": '{"do_sample": true}'}
    short = ChatModel(Endpoint.read("smol", served | {"parameters": parameters}))
    tries = [Question(INSTRUCTION, OPTIONS, GOOD[0], reasons=True, seed=seed) for seed in (1, 2, 3)]
    assert len({reply.text for _, reply in short.answer(tries)}) > 1
