import pytest
from django.core.exceptions import ValidationError

from apps.core.prepared import Prepared, insert_rows, update_row
from apps.sessions.models import Session, Turn, Visitor


@Prepared
def sessions(workspace_id, session_id):
    return Session.unscoped.for_turns().filter(workspace=workspace_id, pk=session_id)


@Prepared
def recaps(session_id):
    return Turn.unscoped.filter(session=session_id).values_list("id", "recap", "created_at")


@pytest.fixture
def session(workspace):
    visitor = Visitor.unscoped.create(workspace=workspace, external_id="ann", metadata={"b": 1, "a": [None]})
    session = Session(workspace=workspace, visitor=visitor, withheld=["refund"], is_closed=True)
    session.insert()
    return session


def read_fields(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


def test_rows_are_those_that_the_orm_gives(session, django_assert_num_queries):
    expected = Session.unscoped.for_turns().get(pk=session.pk)
    with django_assert_num_queries(1):
        found = sessions.first(session.workspace_id, str(session.pk))
        assert read_fields(found) == read_fields(expected) == read_fields(session)
        assert read_fields(found.visitor) == read_fields(expected.visitor)
        assert read_fields(found.workspace) == read_fields(expected.workspace)
        assert found.agent is None


def test_each_call_takes_its_own_arguments(session, other_workspace):
    assert sessions.all(session.workspace_id, session.pk) == [session]
    assert sessions.all(other_workspace.pk, session.pk) == []


def test_rows_are_inserted_or_have_only_the_named_fields_updated(session):
    turns = [Turn(workspace=session.workspace, session=session, number=n, message="100%s") for n in (1, 2)]
    insert_rows(turns[:1])
    turns[0].recap, turns[0].message = [["a\x00"]], "changed"
    insert_rows(turns, or_update=("recap",))
    assert recaps.all(session.pk) == [(turn.pk, turn.recap, turn.created_at) for turn in turns]
    assert {turn.message for turn in session.turns.all()} == {"100%s"}


def test_an_update_holds_only_while_its_condition_does(session):
    session.time_zone = "Asia/Tokyo"
    assert not update_row(session, ("time_zone",), is_closed=False)
    assert Session.unscoped.get().time_zone == "UTC"
    assert update_row(session, ("time_zone",), is_closed=True)
    assert Session.unscoped.get().time_zone == "Asia/Tokyo"


def test_an_insert_cannot_point_into_another_workspace(session, other_workspace):
    with pytest.raises(ValidationError):
        Session(workspace=other_workspace, visitor=session.visitor).insert()
