"""Starts the web app. This is also a Hugging Face Space's entry point."""

from gradio_app.server import main

if __name__ == "__main__":
    main()
