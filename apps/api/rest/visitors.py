from apps.api.base.views import ApiViewSet, Body, action, operation
from apps.sessions.models import Visitor
from apps.sessions.visitors.retention import VisitorExport, erase_visitor, export_visitor, find_visitor


class VisitorId(Body):
    """In the body, because an id can be an email address and URLs end up in logs."""

    id: str | int


class Visitors(ApiViewSet):
    queryset = Visitor.unscoped.none()

    @operation()
    @action(["post"], detail=False)
    def export(self, body: VisitorId) -> VisitorExport:
        """Gives everything that is stored about one visitor."""
        return export_visitor(visitor=find_visitor(self.workspace, str(body.id)), actor=self.key)

    @operation(status=204)
    @action(["post"], detail=False)
    def erase(self, body: VisitorId) -> None:
        """Deletes everything that is stored about one visitor."""
        erase_visitor(visitor=find_visitor(self.workspace, str(body.id)), actor=self.key)
