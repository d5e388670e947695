import pytest
from msgspec.structs import replace

from apps.agents.models import Skill
from apps.tools.models import Tool
from tests.admin.rows import HUSH
from tests.safety.rows import fill_workspace
from tests.safety.walking import Walk
from tests.support.building import function_entry, make_tool
from tests.support.model_server import says
from tests.support.use_cases import publish_tool, read_draft, save_skill, save_tool


@pytest.fixture
def ours(db, customer_api, model_server, settings):
    settings.OPENAI_URL = customer_api.url
    model_server.otherwise = lambda body: says("Hello.")
    return fill_workspace("globex", customer_api.url)


@pytest.fixture
def theirs(ours, customer_api):
    """Another workspace. Our agent pins a release of one of its global tools, whose drafts are its own."""
    theirs = fill_workspace("acme", customer_api.url)
    for name in ("spare", "pinned"):
        entry = function_entry(name, customer_api.url, auth={"bearer": name})
        tool = make_tool(theirs.rows["w"], entry, secrets={name: f"{HUSH}shared"})
        release = publish_tool(tool=tool, actor=theirs.users["owner"])
        save_tool(tool=tool, spec=replace(read_draft(tool), name=f"acme_{name}", description="acme"), actor=None)
        Tool.unscoped.filter(pk=tool.pk).update(is_global=True, shares_secrets=True)
    save_skill(skill=Skill(agent=ours.rows["agents"], release=release), actor=None)
    return theirs


@pytest.fixture
def walk(theirs):
    return Walk(theirs)
