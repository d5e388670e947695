from tests.support.building import function_entry, make_tool
from tests.support.model_server import says
from tests.support.use_cases import read_draft

SUGGEST = "/w/acme/tools/get_weather/commands/~examples/"


def test_the_worker_adds_the_models_phrasings_to_those_of_the_editor(dashboard, workspace, model_server, run_jobs):
    tool = make_tool(workspace, function_entry("get_weather", "https://api.example/now") | {"examples": ["Mine"]})
    model_server.script(says("Here you go:\n" + "\n".join(f"{n}. Is it wet in town {n}?" for n in range(1, 7))))

    assert [dashboard.post(SUGGEST).status_code for _ in range(2)] == [302, 409]
    run_jobs()

    assert read_draft(tool).commands[0].examples == ("Mine", *(f"Is it wet in town {n}?" for n in range(1, 5)))
    assert "already has 5" in dashboard.post(SUGGEST).text
