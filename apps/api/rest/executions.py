from typing import Any

from django.shortcuts import get_object_or_404

from apps.api.base.views import ApiViewSet, Body, Name, listing, operation
from apps.api.rest.turns import IDEMPOTENCY_KEY
from apps.api.rest.versions import NUMBER
from apps.sessions.models import Execution
from apps.sessions.starting import find_session
from apps.sessions.tasks.executions import ExecutionView, describe_execution, list_executions, start_execution


class NewExecution(Body):
    task: Name
    input: dict[str, Any] = {}


class Executions(ApiViewSet):
    queryset = Execution.objects.none()
    filterset_fields = ["task"]
    lookup_field = "id"
    lookup_value_regex = NUMBER
    replays_changes = False

    @listing(ExecutionView)
    def list(self, session_id: str) -> dict[str, Any]:
        """Lists the task executions of a conversation and its visitor, newest first."""
        return self.page(list_executions(find_session(self.workspace.pk, session_id)), describe_execution)

    @operation(status=201, parameters=[IDEMPOTENCY_KEY])
    def create(self, session_id: str, body: NewExecution) -> ExecutionView:
        """Starts one of the agent's tasks for the conversation's visitor."""
        session = find_session(self.workspace.pk, session_id)
        key = self.request.headers.get("Idempotency-Key", "")
        execution = start_execution(session=session, task=body.task, arguments=body.input, idempotency_key=key)
        return describe_execution(execution)

    @operation()
    def retrieve(self, session_id: str, id: str) -> ExecutionView:
        """Gets an execution's state. Its steps are the calls of the conversation that `session` names."""
        return describe_execution(
            get_object_or_404(list_executions(find_session(self.workspace.pk, session_id)), pk=id)
        )
