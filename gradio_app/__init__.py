"""The web app: tabs and plots. It holds no analysis."""

import core  # noqa: F401  # Turns telemetry off, which must happen before Gradio is imported.
