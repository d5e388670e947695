"""The choices under "New tool"."""

from dataclasses import dataclass

from django.utils.text import slugify


@dataclass(frozen=True)
class Starter:
    title: str
    description: str
    icon: str  # A name from heroicons.com.
    view: str = "dashboard:new_yaml_tool"
    # What the YAML editor opens with, for a choice that has no screen of its own.
    example: str = ""

    @property
    def slug(self) -> str:
        return slugify(self.title)


CLIENT_FUNCTION = """\
name: send_text_message
type: function
description: Sends a text message to a recipient.
parameters:
  type: object
  properties:
    to: {type: string, description: The recipient's phone number}
    text: {type: string, description: What the message says}
  required: [to, text]
"""

ANY_TOOL = """\
name: get_local_weather
type: api_call
description: Gets the current weather for the city that the visitor names.
api_call:
  method: GET
  url: https://weather.example/now?units=metric
parameters:
  type: object
  properties:
    cityName: {type: string, description: Name of the city}
  required: [cityName]
"""

STARTERS = [
    Starter("API function", "One HTTP request, from a form or a cURL command.", "bolt", "dashboard:new_function"),
    Starter("OpenAPI", "A whole API, from its OpenAPI or Swagger document.", "globe-alt", "dashboard:new_openapi_tool"),
    Starter("OpenAI functions", "Pulled from your OpenAI account, or pasted as JSON.", "sparkles", "dashboard:openai"),
    Starter("Integration", "Wikipedia, Slack, GitHub, Jira and more, ready-made.", "puzzle-piece", "dashboard:gallery"),
    Starter("MCP server", "The tools of a remote MCP server.", "server-stack", "dashboard:new_mcp_tool"),
    Starter(
        "System tool", "Documents, memory and tasks, run by Callboard.", "cog-6-tooth", "dashboard:new_system_tool"
    ),
    Starter("GPTScript", "A .gpt script, pasted or uploaded.", "command-line", "dashboard:new_script"),
    Starter("Client function", "A signature that your own code runs.", "code-bracket", example=CLIENT_FUNCTION),
    Starter("Tool file", "A tool of any type, written in YAML.", "document-text", example=ANY_TOOL),
]
