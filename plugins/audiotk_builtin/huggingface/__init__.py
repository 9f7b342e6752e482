"""Hugging Face audio encoders of the AST, Whisper and wav2vec2 families. They need the `transformers` extra."""
