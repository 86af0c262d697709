"""Imports Keras without TensorFlow's start-up notices, which would bury a one-line error."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras
import tensorflow

tensorflow.get_logger().setLevel("ERROR")

__all__ = ["keras", "tensorflow"]
