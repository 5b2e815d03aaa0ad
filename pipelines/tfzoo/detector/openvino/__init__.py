"""Builds a detector from OpenVINO's ops."""
