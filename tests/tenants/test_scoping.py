import pytest
from django_scopes import ScopeError

from apps.tenants.models import AuditEvent
from apps.tenants.scoping import in_workspace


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
