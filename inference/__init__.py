import os

# Hugging Face's libraries read these as they are imported. Left alone, they send telemetry, and have another
# server convert a model that has no safetensors, whose unreviewed weights they then load.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
