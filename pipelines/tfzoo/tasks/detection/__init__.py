"""Models of the Object Detection API: SSD, Faster R-CNN and Mask R-CNN."""
