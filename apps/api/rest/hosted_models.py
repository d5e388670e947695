from typing import Annotated, Any, Literal

import msgspec
from django.db import transaction
from django.shortcuts import get_object_or_404

from apps.api.base.views import NAME, ApiViewSet, Body, action, listing, operation, present_row
from apps.checks.live.hosted_models import delete_unused_model, list_model_uses
from apps.core.database.saving import save_valid
from apps.core.errors import Refused
from apps.inference.models import HostedModel
from apps.inference.servers.hosted import save_hosted_model, test_connection
from apps.inference.servers.presets import PRESETS, apply_preset
from apps.workspace_files.specs import Line

# The columns that go by another name here, as they do in a workspace file.
FIELDS = {"base_url": "url", "model_id": "model"}


class ModelSettings(Body):
    model: Annotated[Line, msgspec.Meta(description="The provider's name for it.")]
    provider: Annotated[Line, msgspec.Meta(description=f"Fills in `url` and `protocol`: {', '.join(PRESETS)}.")] = ""
    url: Line = ""
    protocol: Literal["", "chat", "responses"] = ""
    key: Annotated[str, msgspec.Meta(description="Write-only. Left out, the saved one is kept, for its own host.")] = ""
    context_tokens: int | None = None


class ModelView(msgspec.Struct):
    name: str
    model: str
    url: str
    protocol: str
    secret: Annotated[str, msgspec.Meta(description="The name of the secret that holds its key.")]
    context_tokens: int | None


class SavedModel(ModelView):
    used_by: Annotated[list[str], msgspec.Meta(description="The releases in use, which the change has reached.")]


class ModelVerdict(msgspec.Struct):
    message: str


def _present(hosted: HostedModel) -> ModelView:
    secret = hosted.secret.name if hosted.secret else ""
    return present_row(ModelView, hosted, model=hosted.model_id, url=hosted.base_url, secret=secret)


def _find_model(name: str) -> HostedModel:
    return get_object_or_404(HostedModel.objects.select_related("secret"), name=name)


class HostedModels(ApiViewSet):
    queryset = HostedModel.objects.none()
    lookup_field = "name"
    lookup_value_regex = NAME
    ordering = "name"

    @listing(ModelView)
    def list(self) -> dict[str, Any]:
        """Lists the workspace's hosted models, without their keys."""
        return self.page(HostedModel.objects.select_related("secret"), _present)

    @operation()
    def retrieve(self, name: str) -> ModelView:
        """Gets a hosted model."""
        return _present(_find_model(name))

    @operation()
    def update(self, name: str, body: ModelSettings) -> SavedModel:
        """Adds or replaces a hosted model. Releases that name it follow at once."""
        url, protocol = apply_preset(body.provider, body.url, body.protocol)
        with transaction.atomic():
            stored = HostedModel.objects.select_for_update().filter(name=name).first()
            hosted = stored or HostedModel(workspace=self.workspace, name=name)
            hosted.base_url, hosted.protocol = url, protocol
            hosted.model_id, hosted.context_tokens = body.model, body.context_tokens
            try:
                save_valid(hosted)
            except Refused as refusal:
                refusal.field = FIELDS.get(refusal.field, refusal.field)
                raise
            hosted = save_hosted_model(hosted=hosted, key=body.key, actor=self.key)
        return SavedModel(**msgspec.structs.asdict(_present(hosted)), used_by=list(map(str, list_model_uses(hosted))))

    @operation(status=204)
    def destroy(self, name: str) -> None:
        """Deletes a hosted model and its key, unless a draft or a release in use names it."""
        delete_unused_model(hosted=_find_model(name), actor=self.key)

    @operation()
    @action(["post"], detail=True)
    def test(self, name: str) -> ModelVerdict:
        """Has it make a call and answer from the result. A refusal gives the cause."""
        return ModelVerdict(test_connection(_find_model(name)))
