import pytest
import requests

from apps.core.errors import Refused
from apps.launcher.demo.folder import allow_sample_api
from apps.launcher.demo.setting_up import make_sample_workspace, running_sample_api


@pytest.fixture(autouse=True)
def data_folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    settings.ALLOWED_NETWORKS = ["orders.internal:80"]


@pytest.fixture
def api():
    with running_sample_api() as api:
        yield api


@pytest.fixture
def shop(api):
    headers = {"Authorization": f"Bearer {api.token}"}
    return lambda method, path, **options: requests.request(method, api.url + path, headers=headers, **options)


def test_the_weather_depends_on_the_place(api):
    places = ["Oslo", "Lima", "Perth", "Cairo", "Quito", "Hanoi", "Accra", "Zürich"]
    replies = [requests.get(f"{api.url}/weather", {"cityName": place}).json() for place in places]
    assert [reply["place"] for reply in replies] == places
    assert len({reply["temperature_c"] for reply in replies}) > 1


def test_the_shop_needs_its_token(api):
    assert requests.get(f"{api.url}/orders", headers={"Authorization": "Bearer guess"}).status_code == 401


def test_an_order_can_be_cancelled_until_it_ships(shop):
    assert shop("POST", "/orders/1003/cancel").status_code == 200
    assert [order["id"] for order in shop("GET", "/orders?status=cancelled").json()] == [1003]
    assert [shop("POST", f"/orders/{number}/cancel").status_code for number in (1003, 1002, 7)] == [409, 409, 404]


def test_a_customers_token_reaches_only_their_own_orders(api):
    headers = {"Authorization": f"Bearer {api.storefront.api_tokens['maya']}"}
    assert [order["id"] for order in requests.get(f"{api.url}/orders", headers=headers).json()] == [1001, 1003]
    assert requests.post(f"{api.url}/orders/1004/cancel", headers=headers).status_code == 404
    assert requests.get(f"{api.url}/leads", headers=headers).status_code == 401


def test_leads_are_kept(shop):
    assert shop("POST", "/leads", data="name=Ada").status_code == 400
    assert shop("POST", "/leads", json={"name": "Ada", "email": "ada@example.com"}).status_code == 201
    assert shop("GET", "/leads").json()[-1]["name"] == "Ada"


def test_the_sample_api_is_allowed_only_while_the_demo_runs(settings):
    with running_sample_api() as api:
        assert set(settings.ALLOWED_NETWORKS) == {"orders.internal:80", api.url.removeprefix("http://")}
    settings.ALLOWED_NETWORKS = []
    allow_sample_api()
    assert settings.ALLOWED_NETWORKS == []


def test_a_second_demo_on_one_folder_is_refused(api):
    with pytest.raises(Refused, match="already running"), running_sample_api():
        pass


def test_the_demo_user_is_an_operator_without_a_password(api, db):
    user = make_sample_workspace(api)
    assert user.is_superuser and not user.has_usable_password()
