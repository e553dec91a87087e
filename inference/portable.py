"""A fitted model as a folder that predicts with no project or database."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast
from zipfile import ZipFile, is_zipfile

from safetensors import safe_open

from corpus.formats import Record
from corpus.formats.archives import zip_members
from corpus.formats.textfile import READ_ERRORS
from corpus.tasks import Scheme, scheme_of
from inference.arrays import UNREADABLE
from inference.encoder_names import BASE_FILE
from inference.kinds import KINDS
from inference.lines import Entry, Line, guesses, prediction_lines, sentences_of
from inference.models import Model
from inference.store import encoder_for, reading_files
from jobs.errors import Refusal, disk_trouble

FORMAT = 1
MANIFEST, ENCODER_FOLDER = "leadline.json", "encoder"
LARGEST_UNPACKED_BYTES = 10**11
ENCODER_SUFFIXES = {".json", ".safetensors", ".txt", ".model"}


def can_export(model: Model) -> bool:
    return KINDS[model.kind].is_portable and model.has_files


def export_model(model: Model, folder: Path) -> None:
    """The folder appears only once it is whole."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} already exists. Name a new or empty folder.")
    manifest, files = _contents(model)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as workshop:
            draft = Path(workshop) / "model"
            for name, source in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, draft / name)
            (draft / MANIFEST).write_text(manifest, encoding="utf-8")
            folder.mkdir(exist_ok=True)
            # The manifest marks a model folder, so it arrives last.
            for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
                path.rename(folder / path.name)
    except OSError as error:
        raise Refusal(f"Cannot write {folder}: {error.strerror}.") from error


def zipped(model: Model, top_folder: str) -> IO[bytes]:
    """The same folder as a temporary zip, for the caller to close. Weights hardly compress, so none is."""
    manifest, files = _contents(model)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    with ZipFile(file, "w", strict_timestamps=False) as archive:
        archive.writestr(f"{top_folder}/{MANIFEST}", manifest)
        for name, source in files.items():
            archive.write(source, f"{top_folder}/{name}")
    file.seek(0)
    return file


def is_exported_model(path: str | Path) -> bool:
    """A folder from `export_model`, or a zip from `zipped`."""
    try:
        return (Path(path) / MANIFEST).is_file() or (Path(path).is_file() and is_zipfile(path))
    except OSError:  # such as a name too long for a file
        return False


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The exported model as a folder, for as long as it is needed."""
    if path.is_dir():
        yield path
        return
    members = zip_members(path, str(path), path.stat().st_size, LARGEST_UNPACKED_BYTES)
    manifests = [member.name for member in members if member.name.name == MANIFEST]
    if len(manifests) != 1:
        raise Refusal(f"{path} is not a model from the Model page: it must hold one {MANIFEST}.")
    with tempfile.TemporaryDirectory() as folder:
        try:
            for member in members:
                (file := Path(folder, member.name)).parent.mkdir(parents=True, exist_ok=True)
                with member.path.open("rb") as source, file.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
        except READ_ERRORS as error:
            raise Refusal(disk_trouble(error) or f"{path} is damaged. Download it again.") from error
        yield Path(folder, manifests[0].parent)


def predict_folder(folder: Path, records: Iterable[Record], explain: bool = False) -> Iterator[Line]:
    """The lines that the project printed when the folder was exported. This imports torch."""
    if explain:
        raise Refusal("An exported model holds no labelled text, so it has no examples to explain with.")
    encoder, names = _read_manifest(folder)
    from inference.encoding.cache import encode
    from inference.kinds.memory.kind import read_predictor, score
    from inference.kinds.memory.shifting import Follower

    predictor = read_predictor.__wrapped__(folder)  # a user's folder may change, so it is not cached
    unit, classes = predictor.task.kind, list(range(len(names.by_class)))
    if len(classes) != predictor.task.n_labels:
        raise Refusal(f"The labels in {folder / MANIFEST} do not fit its model. Export it again.")

    follower = Follower()

    def entries_of(batch: list[Record]) -> list[Entry]:
        if not (sentences := sentences_of(batch)):
            return []
        encoded = encode(encoder, unit, sentences)
        suited = follower.suited(predictor, encoded)
        scores = score(suited, classes, encoded)
        return guesses(scores, range(len(scores.code)), cast(Scheme, names), suited.sets.is_widened)

    return prediction_lines(unit == "words", records, entries_of)


class _Names:
    """As much of a scheme as presenting needs. A class is its own code."""

    def __init__(self, by_class: Iterable[str | None]) -> None:
        self.by_class = list(by_class)

    def tag(self, code: int) -> str | None:
        return self.by_class[code]

    def tags(self, codes: Iterable[int]) -> list[str | None]:
        return [self.by_class[code] for code in codes]


def _read_manifest(folder: Path) -> tuple[str, _Names]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] != FORMAT:
            raise ValueError("another version of Leadline wrote it")
        return str(manifest["encoder"] or folder.resolve() / ENCODER_FOLDER), _Names(manifest["labels"])
    except UNREADABLE as error:
        raise Refusal(f"{folder / MANIFEST} cannot be read ({error}). Export the model again.") from error


def _contents(model: Model) -> tuple[str, dict[str, Path]]:
    """The manifest, and each other file by its name in the folder. Scores stay behind."""
    if not KINDS[model.kind].is_portable:
        raise Refusal(
            f"{model} cannot be exported as a folder: only Leadline's own model can, with one label a "
            "word or document. Give predict the project's name instead."
        )
    if not model.has_files:
        raise Refusal(f"The files of {model} were removed when newer models arrived.")
    names = ["model.json", "model.safetensors"]
    if model.summary.get("method"):
        names.append("recalibration.npz")
    with reading_files(model) as folder:
        files = {name: folder / name for name in names}
        json.loads(files["model.json"].read_bytes())
        safe_open(files["model.safetensors"], "numpy")  # checks the length, and reads no weights
    encoder = Path(encoder_for(model))
    if is_bundled := encoder.is_absolute():
        if not encoder.is_dir():
            raise Refusal(f"The encoder of {model} is no longer in {encoder}.")
        for path in sorted(encoder.iterdir()):
            if path.suffix in ENCODER_SUFFIXES and path.name != BASE_FILE and path.is_file():
                files[f"{ENCODER_FOLDER}/{path.name}"] = path
    manifest = {
        "format": FORMAT,
        "project": model.project.name,
        "version": model.version,
        "task": model.project.task,
        "labels": scheme_of(model.project).tags(model.codes),
        "encoder": None if is_bundled else model.encoder,
    }
    return json.dumps(manifest, ensure_ascii=False, indent=2), files
