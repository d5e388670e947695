import pytest

from apps.agents.models import Agent
from apps.dashboard.onboarding.creating import load_templates
from apps.tenants.credentials.secrets import save_secret
from apps.tenants.models import Secret
from apps.tools.models import Tool
from tests.dashboard.agents.steps import converse, text_of
from tests.support.building import function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.support.use_cases import read_draft


def use(dashboard, slug, url, token=""):
    return dashboard.post(f"/w/acme/templates/{slug}/", {"url": url, "token": token})


@pytest.mark.parametrize("slug", load_templates())
def test_each_template_lands_on_a_preview_with_its_question(dashboard, slug):
    template = load_templates()[slug]
    assert template.title in dashboard.get(f"/w/acme/templates/{slug}/").text
    preview = text_of(dashboard.get(use(dashboard, slug, template.url or template.url_example).url))
    assert template.question in preview
    assert template.tool["name"] in preview


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("/orders/{order_id}", "/orders/1002"),
        ("/orders/{id} ", "/orders/1002"),
        ("/orders/:number/status", "/orders/1002/status"),
        ("/find?shop=7&number={{ orderId }}", "/find?shop=7&number=1002"),
    ],
)
def test_order_status_calls_the_url_as_it_was_typed(dashboard, customer_api, model_server, typed, sent):
    use(dashboard, "order-status", customer_api.url + typed, "Bearer tok-123456 ")
    model_server.script(calls("get_order_status", order_id="1002"), says("Shipped."))
    converse(Agent.unscoped.get(), "Where is order 1002?")
    assert (customer_api.last.target, customer_api.last.headers["Authorization"]) == (sent, "Bearer tok-123456")


def test_a_lead_waits_for_the_visitors_approval(dashboard, customer_api, model_server):
    use(dashboard, "lead-capture", f"{customer_api.url}/leads")
    model_server.script(calls("save_lead", name="Sam", email="sam@example.com"), says("1"))
    [call] = converse(Agent.unscoped.get(), "I'm Sam, sam@example.com").turns.get().call_list
    assert (call.method, call.status, customer_api.received) == ("POST", "needs_confirmation", [])


@pytest.mark.parametrize(
    ("slug", "url", "message"),
    [
        ("order-status", "https://shop.example/orders/1002", "Write {order_id} once"),
        ("order-status", "https://shop.example/{shop}/orders/{id}", "no other placeholder"),
        ("order-status", "shop.example/orders/{id}", "must start with http"),
        ("lead-capture", "https://crm.example/{list}/leads", "list"),
    ],
)
def test_a_url_that_cannot_work_is_refused_and_nothing_is_made(dashboard, slug, url, message):
    assert message in use(dashboard, slug, url, "tok-123456").context["form"].errors["url"][0]
    assert not (Tool.unscoped.exists() or Agent.unscoped.exists() or Secret.unscoped.exists())


def test_a_template_overwrites_nothing(dashboard, workspace):
    tool = make_tool(workspace, function_entry("get_weather", "https://mine.example/"))
    agent = make_agent(workspace, tool, name="weather")
    origins = ["https://weather.example"]
    secret = save_secret(workspace=workspace, name="get_weather_2_token", value="mine", origins=origins, actor=None)
    before = read_draft(agent)

    assert "/agents/weather_2/" in use(dashboard, "weather", "https://weather.example/{city}", "theirs").url
    assert read_draft(Agent.unscoped.get(pk=agent.pk)) == before
    assert Secret.unscoped.get(pk=secret.pk).open().value == "mine"
    assert read_draft(Tool.unscoped.get(name="get_weather_2")).credentials[0].secret == "get_weather_2_token_2"
