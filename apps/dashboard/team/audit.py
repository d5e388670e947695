from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.paging import paginate, read_search
from apps.tenants.models import AuditEvent, Role, Workspace


@workspace_view(Role.OWNER)
def audit_log(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    events = AuditEvent.objects.all()
    if search := read_search(request):
        events = events.filter(Q(action__icontains=search) | Q(actor__icontains=search) | Q(subject__icontains=search))
    return render(request, "team/audit_log.html", {"page": paginate(request, events), "search": search})
