"""A small PyTorch run on a GPU."""

from tests.support.chrome import annotation, kernel, launch, op


def two_layers():
    """aten::add is also the start of aten::addmm's name, and aten::linear launches only through that."""
    events = [annotation("ProfilerStep#1", 0, 1000), annotation("model", 10, 500), annotation("model_loss", 600, 200)]
    for at, (start, name, width, device_us) in enumerate([(20, "encoder", 64, 300), (220, "decoder", 8, 100)]):
        events += [
            annotation(name, start, 150),
            op("aten::linear", start + 10, 100 + at, shapes=[[4, width]]),
            op("aten::addmm", start + 20, 50 + at, shapes=[[4, width]]),
            launch(start + 30, at + 1),
            kernel("gemm", 60 + 300 * at, device_us, at + 1),
        ]
    return [*events, op("aten::add", 610, 190, shapes=[[4]]), launch(620, 3), kernel("add_kernel", 700, 20, 3)]
