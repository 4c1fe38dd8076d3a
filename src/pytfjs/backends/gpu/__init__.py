"""What the `webgpu` and `cuda` backends share: schedules, the emitter, memory and the call."""
