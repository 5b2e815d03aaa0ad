"""What becomes of each field that the Object Detection API's `pipeline.config` can hold.

A field is used, harmless or refused, and any other name is an error. A harmless field concerns only
training or evaluation, or shapes the layers, which the checkpoint's graph holds already. What is
nested in one cannot matter either, and is not read.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tfzoo.detector.textproto import Message
from tfzoo.detector.training.pipeline import unsupported
from tfzoo_runtime.errors import TfzooError, did_you_mean


@dataclass(frozen=True)
class Fields:
    """The fields of one kind of message. Names in a string are separated by spaces."""

    used: str = ""
    harmless: str = ""
    nested: Mapping[str, "Fields"] = field(default_factory=dict)  # used, and checked in turn
    refused: str = ""  # wherever they appear
    only_as: Mapping[str, bool | int | float] = field(default_factory=dict)  # else refused
    exclusive: bool = False  # it may hold only one of its fields

    @property
    def names(self) -> list[str]:
        listed = f"{self.used} {self.harmless} {self.refused}".split()
        return [*listed, *self.nested, *self.only_as]


_RESIZER = Fields(
    nested={
        "fixed_shape_resizer": Fields(
            used="height width resize_method", only_as={"convert_to_grayscale": False}
        ),
        "keep_aspect_ratio_resizer": Fields(
            used="""min_dimension max_dimension resize_method pad_to_max_dimension
                per_channel_pad_value""",
            only_as={"convert_to_grayscale": False},
        ),
    },
    refused="identity_resizer conditional_shape_resizer pad_to_multiple_resizer",
    exclusive=True,
)
_BACKBONE = Fields(
    used="type",
    harmless="""depth_multiplier min_depth conv_hyperparams pad_to_multiple use_explicit_padding
        override_base_feature_extractor_hyperparams use_depthwise fpn bifpn num_layers
        batch_norm_trainable spaghettinet_arch_name first_stage_features_stride""",
    only_as={"replace_preprocessor_with_placeholder": False},
)
_ANCHORS = Fields(
    nested={
        "grid_anchor_generator": Fields(
            used="""height width height_stride width_stride height_offset width_offset scales
                aspect_ratios"""
        ),
        "ssd_anchor_generator": Fields(
            used="""num_layers min_scale max_scale scales aspect_ratios base_anchor_height
                base_anchor_width interpolated_scale_aspect_ratio reduce_boxes_in_lowest_layer
                height_stride width_stride height_offset width_offset"""
        ),
        "multiscale_anchor_generator": Fields(
            used="""min_level max_level anchor_scale aspect_ratios scales_per_octave
                normalize_coordinates"""
        ),
    },
    refused="flexible_grid_anchor_generator",
    exclusive=True,
)
_BOX_CODER = Fields(
    nested={"faster_rcnn_box_coder": Fields(used="y_scale x_scale height_scale width_scale")},
    refused="mean_stddev_box_coder square_box_coder keypoint_box_coder",
    exclusive=True,
)
_HEAD_LAYERS = """conv_hyperparams num_layers_before_predictor kernel_size use_depthwise use_dropout
    dropout_keep_probability class_prediction_bias_init box_encodings_clip_range"""
_SSD_HEAD = Fields(
    nested={
        "convolutional_box_predictor": Fields(
            used="apply_sigmoid_to_scores",
            harmless=f"{_HEAD_LAYERS} min_depth max_depth",
            refused="mask_head",
            only_as={"box_code_size": 4},
        ),
        "weight_shared_convolutional_box_predictor": Fields(
            used="score_converter",
            harmless=f"""{_HEAD_LAYERS} depth share_prediction_tower
                apply_conv_hyperparams_to_heads apply_conv_hyperparams_pointwise""",
            refused="mask_head",
            only_as={"box_code_size": 4},
        ),
    },
    refused="mask_rcnn_box_predictor rfcn_box_predictor",
    exclusive=True,
)
_SECOND_STAGE_HEAD = Fields(
    nested={
        "mask_rcnn_box_predictor": Fields(
            harmless="""fc_hyperparams conv_hyperparams use_dropout dropout_keep_probability
                share_box_across_classes predict_instance_masks mask_height mask_width
                mask_prediction_conv_depth mask_prediction_num_conv_layers
                masks_are_class_agnostic convolve_then_upsample_masks""",
            only_as={"box_code_size": 4, "predict_keypoints": False},
        )
    },
    refused="""rfcn_box_predictor convolutional_box_predictor
        weight_shared_convolutional_box_predictor""",
    exclusive=True,
)
_POST_PROCESSING = Fields(
    used="score_converter logit_scale",
    nested={
        "batch_non_max_suppression": Fields(
            used="""score_threshold iou_threshold max_detections_per_class max_total_detections
                change_coordinate_frame""",
            # These choose among ways to the same boxes, or serve class-agnostic suppression.
            harmless="""use_static_shapes use_partitioned_nms use_combined_nms use_hard_nms
                use_cpu_nms max_classes_per_detection""",
            only_as={"use_class_agnostic_nms": False, "soft_nms_sigma": 0.0},
        )
    },
    refused="calibration_config",
)
_SSD = Fields(
    used="num_classes add_background_class explicit_background_class",
    harmless="""matcher similarity_calculator loss encode_background_as_zeros negative_class_weight
        normalize_loss_by_num_matches normalize_loc_loss_by_codesize freeze_batchnorm
        inplace_batchnorm_update use_confidences_as_targets implicit_example_weight
        return_raw_detections_during_predict weight_regression_loss_by_score
        use_expected_classification_loss_under_sampling minimum_negative_sampling
        min_num_negative_samples desired_negative_sampling_ratio""",
    nested={
        "image_resizer": _RESIZER,
        "feature_extractor": _BACKBONE,
        "box_coder": _BOX_CODER,
        "box_predictor": _SSD_HEAD,
        "anchor_generator": _ANCHORS,
        "post_processing": _POST_PROCESSING,
    },
    refused="mask_head_config",
)
_FASTER_RCNN = Fields(
    used="""num_classes number_of_stages first_stage_nms_score_threshold
        first_stage_nms_iou_threshold first_stage_max_proposals""",
    harmless="""first_stage_atrous_rate first_stage_box_predictor_conv_hyperparams
        first_stage_box_predictor_kernel_size first_stage_box_predictor_depth initial_crop_size
        maxpool_kernel_size maxpool_stride first_stage_minibatch_size second_stage_batch_size
        first_stage_positive_balance_fraction second_stage_balance_fraction hard_example_miner
        first_stage_localization_loss_weight first_stage_objectness_loss_weight
        second_stage_localization_loss_weight second_stage_classification_loss_weight
        second_stage_mask_prediction_loss_weight second_stage_classification_loss
        inplace_batchnorm_update clip_anchors_to_image use_matmul_gather_in_matcher resize_masks
        use_static_balanced_label_sampler use_static_shapes use_static_shapes_for_eval
        use_partitioned_nms_in_first_stage use_combined_nms_in_first_stage
        return_raw_detections_during_predict output_final_box_features
        output_final_box_rpn_features""",
    nested={
        "image_resizer": _RESIZER,
        "feature_extractor": _BACKBONE,
        "first_stage_anchor_generator": _ANCHORS,
        "second_stage_box_predictor": _SECOND_STAGE_HEAD,
        "second_stage_post_processing": _POST_PROCESSING,
    },
    refused="context_config",
    only_as={"first_stage_only": False, "use_matmul_crop_and_resize": False},
)
_EVALUATION = Fields(
    used="use_moving_averages",
    harmless="""batch_size num_examples max_evals eval_interval_secs eval_master save_graph
        metrics_set parameterized_metric include_metrics_per_category all_metrics_per_category
        super_categories recall_lower_bound recall_upper_bound export_path ignore_groundtruth
        eval_instance_masks num_visualizations visualization_export_dir min_score_threshold
        max_num_boxes_to_visualize skip_scores skip_labels visualize_groundtruth_boxes
        groundtruth_box_visualization_color keep_image_id_for_visualization_export keypoint_edge
        retain_original_images retain_original_image_additional_channels force_no_resize
        use_dummy_loss_in_eval skip_predictions_for_unlabeled_class""",
)
PIPELINE = Fields(
    # A graph that was rewritten for quantisation is refused by its own ops.
    harmless="train_config train_input_reader eval_input_reader graph_rewriter",
    nested={
        "model": Fields(
            nested={"ssd": _SSD, "faster_rcnn": _FASTER_RCNN},
            refused="center_net experimental_model",
            exclusive=True,
        ),
        "eval_config": _EVALUATION,
    },
)


def audit(message: Message, fields: Fields = PIPELINE, path: str = "") -> None:
    """Raises an error at the first field that is misspelt, or that tfzoo could not honour."""
    for name in message.fields:
        if name not in fields.names:
            raise TfzooError(
                f"In {message.file}, {path}{name} is no field of the Object Detection API."
                f"{did_you_mean(name, fields.names)} Correct it. If it is a fork's own, and "
                "inference does not need it, remove it."
            )
        if name in fields.refused.split():
            raise unsupported(f"its {message.file.name} has {path}{name}")
        if name in fields.only_as:
            usual = fields.only_as[name]
            if (value := message.get(name, usual)) != usual:
                raise unsupported(f"its {message.file.name} sets {path}{name} to {value}")
        if name in fields.nested:
            audit(message[name], fields.nested[name], f"{path}{name}.")
    if fields.exclusive and len(message.fields) > 1:
        raise TfzooError(
            f"In {message.file}, {path.rstrip('.')} has {' and '.join(message.fields)}. Keep one."
        )
