from celery import shared_task

from apps.tenants.metering.editing import timing_import
from apps.tenants.metering.shares import in_share_of
from apps.tools.importing.findings import store_findings
from apps.tools.models import Tool


@shared_task
@in_share_of(Tool)
def validate_source(tool_id: int) -> None:
    if tool := Tool.objects.filter(pk=tool_id, findings__isnull=True).first():
        with timing_import(tool.workspace_id):
            store_findings(tool)
