"""The networks as PyTorch modules. Imported only to convert them, or to run them on a GPU."""

import transformers

# Loading part of a model is deliberate here, and not worth a report on the user's terminal.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
