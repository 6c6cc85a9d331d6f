"""Uploaded documents, cut into passages that can be searched."""

import re
from collections.abc import Iterator

from django.core.files.storage import default_storage
from django.db import transaction

from plans import documents, relevance
from plans.errors import Invalid
from plans.models import Passage, StoredFile

DOCUMENT_BYTES = 20_000_000
PASSAGE_CHARACTERS = 1_000
SUFFIXES = (".txt", ".md", ".markdown", ".rst", ".pdf", ".html", ".htm", ".docx", ".doc", ".odt")
# As many whole words as fit. `textwrap` would copy the rest of an unbroken text, such as an inlined image, at each cut.
_PIECE = re.compile(rf"\S.{{0,{PASSAGE_CHARACTERS - 1}}}(?!\S)|\S{{{PASSAGE_CHARACTERS}}}", re.DOTALL)


def index(file: StoredFile) -> None:
    """Replace an upload's passages. One that isn't a readable document has none, and can still be used as a file."""
    try:
        text, file.warning = _text(file), ""
    except Invalid as error:
        text, file.warning = "", f"It can't be searched: {error}"
    passages = [Passage(file=file, text=each, terms=relevance.terms(each)) for each in _cut(text)]
    with transaction.atomic():
        file.save(update_fields=["warning"])
        file.passages.all().delete()
        Passage.objects.bulk_create(passages, batch_size=500)


def find(namespace_id: int, query: str, limit: int) -> list[Passage]:
    rows = Passage.objects.filter(file__namespace_id=namespace_id).select_related("file")
    return relevance.best(rows, query, limit, "pk")


def _text(file: StoredFile) -> str:
    if not file.path.lower().endswith(SUFFIXES):
        return ""
    if file.size > DOCUMENT_BYTES:
        raise Invalid(f"{file.path} is over the limit of {DOCUMENT_BYTES // 10**6} MB for a document.")
    with default_storage.open(file.key) as content:
        read = documents.html_text if file.content_type == "text/html" else documents.text_of
        return read(content.read(), file.path)


def _cut(text: str) -> Iterator[str]:
    passage = ""
    for paragraph in re.split(r"\n[ \t]*\n", "\n".join(text.splitlines())):
        for piece in _PIECE.findall(paragraph) if len(paragraph) > PASSAGE_CHARACTERS else [paragraph]:
            if len(passage) + len(piece) > PASSAGE_CHARACTERS and passage:
                yield passage
                passage = ""
            passage = f"{passage}\n\n{piece}".strip()
    if passage:
        yield passage
