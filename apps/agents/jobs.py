from celery import shared_task

from apps.agents.drafts.phrasings import add_phrasings
from apps.tenants.metering.shares import in_share_of
from apps.tools.models import Tool


@shared_task
@in_share_of(Tool)
def write_phrasings(tool_id: int) -> None:
    if tool := Tool.objects.filter(pk=tool_id).first():
        add_phrasings(tool)
