import pytest

from apps.tenants.models import User
from tests.admin.pages import Form, text_of, url_of
from tests.support.building import function_entry, make_agent, make_tool
from tests.support.members import client_for

TOKEN = "shop-token-5150"


@pytest.fixture
def operator(db):
    return User.objects.create_superuser("operator@callboard.example", "a long password")


@pytest.fixture
def admin(operator):
    return client_for(operator)


@pytest.fixture
def open_form(admin):
    return lambda row, page="change": Form(admin, url_of(row, page))


@pytest.fixture
def delete(admin):
    """Confirms the deletion of a row, and returns the words of the page that follows."""
    return lambda row: text_of(admin.post(url_of(row, "delete"), {"post": "yes"}, follow=True))


@pytest.fixture
def audited(workspace, operator):
    """What the workspace's audit log says that the operator did, oldest first."""
    events = workspace.auditevent_set.filter(actor=operator.email).order_by("id")
    return lambda: list(events.values_list("action", flat=True))


@pytest.fixture
def tool(workspace, customer_api):
    entry = function_entry("weather", f"{customer_api.url}/now?units=metric", auth={"bearer": "shop"}, city="string")
    return make_tool(workspace, entry, secrets={"shop": TOKEN})


@pytest.fixture
def agent(workspace, tool):
    return make_agent(workspace, tool)
