import pytest
from django.db import connection
from django_scopes import ScopeError

from apps.tenants.models import AuditEvent
from apps.tenants.scoping import in_workspace, in_workspace_of
from apps.tools.models import Parameter


def test_a_query_sees_only_the_workspace_that_was_entered(workspace, other_workspace):
    with in_workspace(workspace):
        with in_workspace(other_workspace.pk):
            assert AuditEvent.objects.get().subject == "Globex"
        assert AuditEvent.objects.get().subject == "Acme"


def test_a_query_outside_any_workspace_is_refused(workspace):
    with pytest.raises(ScopeError):
        AuditEvent.objects.count()


def test_a_missing_workspace_does_not_mean_all_of_them(workspace):
    with in_workspace(None), pytest.raises(ScopeError):
        AuditEvent.objects.count()


def test_a_job_enters_the_workspace_of_its_row(workspace, other_workspace):
    with in_workspace_of(AuditEvent, other_workspace.auditevent_set.get().pk):
        assert AuditEvent.objects.get().subject == "Globex"


def test_a_job_whose_row_is_gone_finds_nothing(workspace):
    with in_workspace_of(AuditEvent, 999_999):
        assert not AuditEvent.objects.exists()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps statistics.")
def test_the_scope_does_not_make_sqlite_read_the_whole_workspace(workspace):
    with in_workspace(workspace):
        assert "(command_id=?)" in Parameter.objects.filter(command__in=[1, 2]).explain()
        assert "(workspace_id=?)" in Parameter.objects.explain()
