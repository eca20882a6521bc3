"""Sites by the API, with their installed tools and the files that they do not own."""

import io
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField, CharField, ListField

from traces.config.installed import Installed
from traces.server.api.answers import RowResource
from traces.server.api.bodies import Body, TextField
from traces.server.api.views import Resource
from traces.server.configs.actions import contents, site_tools
from traces.server.home.actions.site_settings import set_test_accounts
from traces.server.models import Site
from traces.server.roles import Role


class ToolListBody(Body):
    name = CharField(max_length=255)
    text = TextField()


class ToolListsBody(Body):
    files = ToolListBody(many=True)
    replace_all = BooleanField(default=False, help_text="Otherwise each replaces only the list of its name.")


class ToolListsFormBody(Body):
    files = ListField(child=serializers.FileField(), help_text="Ephemeris lists, lock files or /api/tools' JSON.")
    replace_all = BooleanField(default=False)


class OwnershipBody(Body):
    foreign_files = ListField(child=CharField(max_length=500), max_length=200, help_text="Names or shell patterns.")
    own_files = ListField(child=CharField(max_length=500), max_length=200, default=list, help_text="These win.")


class AccountsBody(Body):
    test_accounts = ListField(child=CharField(max_length=500), max_length=200, help_text="Addresses or user names.")


class SiteResource(RowResource):
    deployed = serializers.IntegerField(source="deployment.revision_id", allow_null=True, default=None)

    class Meta:
        model = Site
        fields = ["slug", "name", "url", "deployed", "skip_rules", "test_accounts", "made_up"]


def _tools(site: Site) -> dict[str, Any]:
    installed = Installed(site_tools.facts(site))
    return {
        "lists": [
            {
                "name": row.name,
                "form": site_tools.document(row).form,
                "author": row.author,
                "created_at": row.created_at,
            }
            for row in site.tool_lists.all()
        ],
        "tools": {stem: installed.versions(stem) for stem in installed.stems},
        "repositories": sorted(installed.repositories),
        "without_entry": installed.without_entry(contents.config(site.current)) if site.current else None,
    }


class Sites(Resource):
    queryset = Site.objects.all()
    serializer_class = SiteResource
    lookup_field = "slug"
    lookup_value_regex = r"[-\w]+"
    roles = {"test_accounts": Role.ADMIN}

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def tools(self, request: Request, slug: str) -> Response:
        """From the tool lists and the recorded jobs. `without_entry` is for the current revision."""
        return Response(_tools(self.get_object()))

    @extend_schema(
        request={"application/json": ToolListsBody, "multipart/form-data": ToolListsFormBody},
        responses=OpenApiTypes.OBJECT,
    )
    @tools.mapping.post
    def give_tools(self, request: Request, slug: str) -> Response:
        site = self.get_object()
        is_form = request.content_type.startswith("multipart/")
        body = self.body(ToolListsFormBody if is_form else ToolListsBody)
        if is_form:
            files = [(file.name, file) for file in body["files"]]
        else:
            files = [(file["name"], io.BytesIO(file["text"].encode())) for file in body["files"]]
        site_tools.give(site, files, by=self.by, replace_all=body["replace_all"])
        return Response(_tools(site))

    @extend_schema(parameters=[OpenApiParameter("name", description="Only this list.")], responses={204: None})
    @tools.mapping.delete
    def remove_tools(self, request: Request, slug: str) -> Response:
        site_tools.remove(self.get_object(), request.query_params.get("name"), by=self.by)
        return Response(status=204)

    @extend_schema(request=OwnershipBody, responses=OwnershipBody)
    @action(["get", "put"], detail=True)
    def ownership(self, request: Request, slug: str) -> Response:
        """The files of which the admin has said whose they are."""
        site = self.get_object()
        if request.method == "PUT":
            body = self.body(OwnershipBody)
            site_tools.set_ownership(site, foreign=body["foreign_files"], own=body["own_files"], by=self.by)
        return Response(OwnershipBody(site).data)

    @extend_schema(request=AccountsBody, responses=AccountsBody)
    @action(["put"], detail=True, url_path="test-accounts")
    def test_accounts(self, request: Request, slug: str) -> Response:
        """Sets the accounts whose jobs a review does not count as broken."""
        site = self.get_object()
        set_test_accounts(site, self.body(AccountsBody)["test_accounts"], by=self.by)
        return Response(AccountsBody(site).data)
