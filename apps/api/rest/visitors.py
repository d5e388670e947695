from apps.api.base.views import ApiViewSet, Body, action, operation
from apps.sessions.models import Visitor
from apps.sessions.visitors.erasure import erase_visitor
from apps.sessions.visitors.exporting import VisitorExport, export_visitor
from apps.sessions.visitors.metadata import find_visitor


class VisitorId(Body):
    """In the body, because an id can be an email address and URLs end up in logs."""

    id: str | int


class Visitors(ApiViewSet):
    queryset = Visitor.objects.none()
    # An export that was kept for its repeats would outlive an erasure.
    replays_changes = False

    @operation()
    @action(["post"], detail=False)
    def export(self, body: VisitorId) -> VisitorExport:
        """Gives everything that is stored about one visitor."""
        return export_visitor(visitor=find_visitor(str(body.id)), actor=self.key)

    @operation(status=204)
    @action(["post"], detail=False)
    def erase(self, body: VisitorId) -> None:
        """Deletes everything that is stored about one visitor."""
        erase_visitor(visitor=find_visitor(str(body.id)), actor=self.key)
