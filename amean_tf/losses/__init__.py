"""Losses as pure functions of tensors. Each is a batch mean in float32."""
