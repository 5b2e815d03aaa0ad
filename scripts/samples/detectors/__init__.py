"""Small detectors of rectangles and ellipses, laid out as the Object Detection API's are."""
