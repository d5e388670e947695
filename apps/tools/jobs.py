from celery import shared_task

from apps.tenants.scoping import in_workspace_of
from apps.tools.importing.findings import store_findings
from apps.tools.models import Tool


@shared_task
def validate_source(tool_id: int) -> None:
    with in_workspace_of(Tool, tool_id):
        if tool := Tool.objects.filter(pk=tool_id, findings__isnull=True).first():
            store_findings(tool)
