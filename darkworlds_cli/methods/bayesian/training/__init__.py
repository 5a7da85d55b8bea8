"""Learn a population from labelled skies."""
