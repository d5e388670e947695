import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions

from apps.core.errors import Refused


def check_result_path(expression: str) -> None:
    try:
        nodes = [jmespath.compile(expression).parsed]
    except (JMESPathError, RecursionError) as error:
        raise _refuse(f"The JMESPath is not valid: {str(error).splitlines()[0].rstrip(':')}") from None
    for node in nodes:
        if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
            raise _refuse(f"JMESPath has no function {node['value']}().")
        nodes += [child for child in node["children"] if isinstance(child, dict)]


def _refuse(message: str) -> Refused:
    return Refused("invalid", message, field="result_path")
