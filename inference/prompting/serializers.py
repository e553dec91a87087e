"""What the prompt's API routes take and give."""

from rest_framework import serializers as s

from inference.prompting import drafting
from inference.prompting.core import recipe


class PromptSerializer(s.Serializer):
    model = s.CharField(required=False, max_length=300, help_text="One of the names in `models`.")
    instruction = s.CharField(required=False, max_length=recipe.LONGEST_INSTRUCTION)
    method = s.ChoiceField(recipe.METHODS, required=False)
    shots = s.IntegerField(required=False, min_value=0, max_value=recipe.MOST_SHOTS)
    samples = s.IntegerField(required=False, min_value=2, max_value=recipe.MOST_SAMPLES)
    debias = s.BooleanField(required=False)
    explain = s.BooleanField(required=False)
    wording = s.DictField(
        child=s.CharField(allow_blank=True, max_length=recipe.LONGEST_WORDING),
        required=False,
        help_text="By label name. An empty string gives a label its own name back.",
    )

    def to_internal_value(self, data: object) -> dict[str, object]:
        # A field's errors are keyed by the label's name, which must itself be text that can be sent back.
        wording = data.get("wording") if isinstance(data, dict) else None
        if isinstance(wording, dict) and any(recipe.UNSTORABLE.search(name) for name in wording):
            raise s.ValidationError({"wording": ["A label's name holds a character that is not text."]})
        return dict(super().to_internal_value(data))


class PromptTrySerializer(s.Serializer):
    count = s.IntegerField(default=drafting.TRIED, min_value=1, max_value=drafting.MOST_TRIED)


class PromptReportSerializer(s.Serializer):
    documents = s.IntegerField(
        default=drafting.REPORTED, min_value=drafting.FEWEST_REPORTED, max_value=drafting.MOST_REPORTED
    )
    repeats = s.IntegerField(default=drafting.REPEATS, min_value=2, max_value=drafting.MOST_REPEATS)


class PromptableModelSerializer(s.Serializer):
    name = s.CharField()
    leaves_machine = s.BooleanField()


class PromptStateSerializer(s.Serializer):
    prompt = PromptSerializer()
    models = PromptableModelSerializer(many=True)
    in_use = s.DictField(allow_null=True, help_text="Null unless a prompt drives the queue.")
    standing = s.DictField(allow_null=True, help_text="Accuracy on the blind sample, alone and mixed.")
    trial = s.DictField(allow_null=True, help_text="The last try. Null during an audit.")
    report = s.DictField(allow_null=True, help_text="The last reliability report.")
    jobs = s.ListField(child=s.DictField())
