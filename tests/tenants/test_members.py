from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection

from apps.core.errors import Refused
from apps.tenants.people.members import remove_member
from tests.support.members import add_member


def test_two_owners_leaving_at_once_leave_one(transactional_db, workspace):
    add_member(workspace, "owner")
    together = Barrier(2)

    def leave(member):
        together.wait()
        try:
            remove_member(member=member, actor=None)
        except Refused as refusal:
            return refusal.code
        finally:
            connection.close()
        return "left"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(leave, workspace.memberships.all())) == ["last_owner", "left"]
    assert workspace.memberships.count() == 1
