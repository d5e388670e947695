"""An OpenTelemetry collector on loopback."""

from types import SimpleNamespace

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.api_server import ApiServer


def read_value(value):
    inner = getattr(value, value.WhichOneof("value"))
    return [read_value(each) for each in inner.values] if value.HasField("array_value") else inner


def read_attributes(holder):
    return {each.key: read_value(each.value) for each in holder.attributes}


class Collector(ApiServer):
    def __init__(self):
        super().__init__()
        self.answer("POST", "/v1/traces", b"")

    @property
    def spans(self):
        """In the order in which they began."""
        return sorted(self._list_ended(), key=lambda span: span.raw.start_time_unix_nano)

    def list_children(self, parent):
        """In the order in which they ended, which no step of the clock can change."""
        return [span for span in self._list_ended() if span.raw.parent_span_id == parent.raw.span_id]

    def _list_ended(self):
        exports = (ExportTraceServiceRequest.FromString(request.body) for request in self.received)
        return [
            SimpleNamespace(raw=span, name=span.name, attributes=read_attributes(span), resource=resource)
            for export in exports
            for batch in export.resource_spans
            for resource in [read_attributes(batch.resource)]
            for scope in batch.scope_spans
            for span in scope.spans
        ]
