from importlib import import_module

from django.http.response import HttpResponseBase
from rest_framework.request import Request

from apps.agents.drafts.editing import find_agent
from apps.agents.models import Environment
from apps.api.base.views import ApiViewSet, read_bytes
from apps.api.mcp.calls import Endpoint
from apps.core.errors import Refused


class Mcp(ApiViewSet):
    """A deployed agent's commands, as an MCP server over Streamable HTTP."""

    schema = None

    def exchange(self, request: Request, agent: str) -> HttpResponseBase:
        if request.headers.get("Origin", own := f"{request.scheme}://{request.get_host()}") != own:
            raise Refused("bad_origin", "A page of another site cannot use a secret API key.", status=403)
        # A misspelt or empty `visitor` would silently leave that visitor's fixed arguments open.
        if (query := request.query_params).keys() - {"environment", "visitor"}:
            raise Refused("invalid", "The URL takes only `environment` and `visitor`.")
        environment, visitor_id = query.get("environment", "production"), query.get("visitor")
        if environment not in Environment.values:
            raise Refused("invalid", f"The environment is one of {', '.join(Environment.values)}.", field="environment")
        if visitor_id is not None and not (0 < len(visitor_id.strip()) <= 200 and visitor_id.isprintable()):
            raise Refused("invalid", "A visitor's id is 1 to 200 printable characters.", field="visitor")
        body = read_bytes(request)
        endpoint = Endpoint(find_agent(agent), environment, visitor_id or "", self.key.prefix)
        # The protocol's types take a second to load, which a site that serves no MCP client need not spend.
        return import_module("apps.api.mcp.protocol").answer(endpoint, body, request.headers)
