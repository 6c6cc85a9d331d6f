"""Portia's plan files, compiled to our plan format."""

from collections.abc import Mapping

from plans.format.loading import Document
from plans.format.tooling import ToolSpec
from plans.importers.portia.compiler import Compiler
from plans.importers.portia.shape import is_portia, parse
from plans.importers.source import Source

__all__ = ["is_portia", "read"]


def read(document: Document, tools: Mapping[str, ToolSpec]) -> Source:
    compiler = Compiler(document, tools)
    return Source.compiled(compiler.compile(parse(document)), "portia", compiler.lines, tools)
