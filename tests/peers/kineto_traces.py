"""The real PyTorch traces from GPUs, by their paths under ../shared/traces."""

MODERN = [
    "pt-2rank/sampled_rank-0.json.gz",
    "pt-2rank/sampled_rank-1.json.gz",
    "pt-h100-qwen/Qwen_Qwen1.5-0.5B-Chat__1016005.json.gz",
    "pt-v100-ns/rank-0.Apr_03_18_51_38.1102.pt.trace.json.gz",
]
OLD_SCHEMA = [
    "pt-resnet50-2021/worker0.1623212756351.pt.trace.json.gz",
    "pt-resnet50-2021/worker0.1623213129365.pt.trace.json.gz",
]
TRACES = MODERN + OLD_SCHEMA
