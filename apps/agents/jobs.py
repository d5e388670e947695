from celery import shared_task

from apps.agents.drafts.phrasings import add_phrasings
from apps.tools.models import Tool


@shared_task
def write_phrasings(tool_id: int) -> None:
    if tool := Tool.unscoped.filter(pk=tool_id).first():
        add_phrasings(tool)
