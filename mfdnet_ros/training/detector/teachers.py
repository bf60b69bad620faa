"""The two public models that label the detector's photographs. Neither is needed to run it."""

from pathlib import Path

import cv2
import numpy as np
import torch

from mfdnet_ros.errors import InputError
from mfdnet_ros.geometry.arrays import Array
from mfdnet_ros.training.precision import fastest_dtype

_DETR = "facebook/detr-resnet-50"
_DETR_SIZE_PX = 640
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_MIN_SCORE = 0.3
"""Low, since what a teacher is unsure of marks where a head may be."""


class FaceTeacher:
    """YuNet (Wu, Peng and Yu, 2023), through OpenCV."""

    def __init__(self, path: Path) -> None:
        try:
            self._yunet = cv2.FaceDetectorYN.create(str(path), "", (320, 320), _MIN_SCORE, 0.3)
        except cv2.error as error:
            raise InputError(f"{path} is not YuNet's ONNX file. See docs/training.md.") from error

    def __call__(self, rgb: Array, size: int) -> Array:
        """Faces (N, 15): x, y, width, height, both eyes, nose, both mouth corners, and score.

        They are looked for at `size` pixels on the longer side, and given in pixels of `rgb`.
        """
        scale = size / max(rgb.shape)
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._yunet.setInputSize(small.shape[1::-1])
        faces = self._yunet.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))[1]
        return np.zeros((0, 15)) if faces is None else faces / np.append(np.full(14, scale), 1)


class BodyTeacher:
    """DETR (Carion et al., 2020), which finds people whether or not their faces show."""

    def __init__(self) -> None:
        from transformers import DetrForObjectDetection

        detr = DetrForObjectDetection.from_pretrained(_DETR).eval()
        self._person = detr.config.label2id["person"]
        self._dtype = fastest_dtype(torch.device("cpu"))
        self._detr = detr.to(self._dtype, memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, rgb: Array) -> Array:
        """People (N, 5): x, y, width, height and score."""
        scale = _DETR_SIZE_PX / max(rgb.shape)
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        levels = (small / 255 - _IMAGENET_MEAN) / _IMAGENET_SPREAD
        found = self._detr(torch.from_numpy(levels).to(self._dtype)[None].permute(0, 3, 1, 2))
        scores = found.logits[0].float().softmax(-1)[:, self._person].numpy()
        boxes = found.pred_boxes[0].float().numpy() * np.tile(rgb.shape[1::-1], 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        return np.column_stack([boxes, scores])[scores >= _MIN_SCORE]
