"""Tools, templates and files."""

from pathlib import PurePosixPath
from typing import Any

from django.http import FileResponse
from rest_framework import serializers as fields
from rest_framework.parsers import MultiPartParser

from planner_site.api.base import Body, Query, Resource, operation
from planner_site.api.paging import Page, Paged, page, whole
from planner_site.presenters.library import (
    FileData,
    TemplateData,
    ToolData,
    present_file,
    present_template,
    present_tool,
)
from plans import files, templating
from plans.errors import Conflict
from plans.models import Plan, Role, StoredFile
from plans.tools.registry import tools_for


class OneNamespace(Query):
    namespace = fields.CharField(default="", help_text="Without it: `default`, or else your first.")


class UploadFilter(OneNamespace, Paged):
    pass


class NewTemplate(Body):
    plan = fields.CharField()
    name = fields.CharField()


class Upload(Body):
    file = fields.FileField(allow_empty_file=True)
    path = fields.CharField(default="", help_text="The name that plans read it by. Without it: the file's own.")
    namespace = fields.CharField(default="")


class Tools(Resource):
    @operation(query=OneNamespace)
    def list(self, namespace: str) -> Page[ToolData]:
        """List the tools that plans in a namespace can use."""
        return whole([present_tool(tool) for tool in tools_for(self.by.namespace(namespace)).values()])


class Templates(Resource):
    @operation(query=OneNamespace)
    def list(self, namespace: str) -> Page[TemplateData]:
        """List templates. `POST plans/` with a `template` starts a plan from one."""
        return whole([present_template(each) for each in templating.templates_for(self.by.namespace(namespace))])

    @operation(body=NewTemplate, status=201)
    def create(self, plan: str, name: str) -> TemplateData:
        """Save a plan as a template."""
        return present_template(templating.save_as_template(self.by.find(Plan.objects.all(), plan), name, by=self.by))


class Files(Resource):
    rows = StoredFile.objects.select_related("namespace")
    parser_classes = [MultiPartParser]

    @operation(query=UploadFilter)
    def list(self, namespace: str, **paging: Any) -> Page[FileData]:
        """List a namespace's uploads."""
        return page(self.request, files.uploads(self.by.namespace(namespace)), present_file, "path", **paging)

    @operation(body=Upload, status=201)
    def create(self, file: Any, path: str, namespace: str) -> FileData:
        """Upload a file for runs to read. It replaces one of the same path."""
        return present_file(files.upload(self.by.namespace(namespace), path or file.name, file, by=self.by))

    @operation()
    def retrieve(self) -> FileResponse:
        """Download an upload, or a file that a run wrote."""
        file, content = files.open_among(self.rows.filter(pk=(found := self.found()).pk), found.path)
        # Never a type that a browser would run: the content can come from anywhere.
        name = PurePosixPath(file.path).name
        return FileResponse(content, as_attachment=True, filename=name, content_type="application/octet-stream")

    @operation(status=204)
    def destroy(self) -> None:
        """Delete an upload."""
        file = self.found()
        self.by.require(Role.AUTHOR, file.namespace_id)
        if not files.uploads(file.namespace).contains(file):
            raise Conflict("This file is part of a run's record, and goes only with the run.")
        files.delete_upload(file.namespace, file.path, by=self.by)
