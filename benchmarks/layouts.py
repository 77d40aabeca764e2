"""Training time in one pass and in the paper's layout, for one fixed sample of MultiWOZ dialogues."""

from argparse import ArgumentParser
from time import perf_counter

import torch

from dst.data import MultiWOZDataModule
from dst.data.batching import bucket
from dst.data.selection import share
from dst.models import EventDST
from dst.models.precision import autocast, default_precision


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--share", type=float, default=0.015, help="of the training dialogues")
    parser.add_argument("--batch_tokens", type=int, default=1280)
    options = parser.parse_args()
    data, precision = MultiWOZDataModule(), default_precision("cpu")
    sample = share(data.dialogues("train"), options.share, seed=0)

    steps, tokens = {}, {}
    for layout in ("one_pass", "full_history"):
        network = EventDST(layout=layout, encoder=options.encoder).build(data.lexicon()).network
        optimizer = torch.optim.AdamW(network.parameters(), 1e-5, fused=True)
        examples = [example for dialogue in sample for example in network.featurizer.examples(dialogue)]
        lengths = [example["length"] for example in examples]
        groups = bucket(lengths, options.batch_tokens)
        steps[layout] = [(network, optimizer, [examples[index] for index in group]) for group in groups]
        tokens[layout] = sum(lengths)

    # The layouts' steps are interleaved, so that a change in the machine's speed touches both alike.
    order = sorted(((n + 0.5) / len(steps[name]), name, n) for name in steps for n in range(len(steps[name])))
    seconds = dict.fromkeys(steps, 0.0)
    for counted, (_, layout, number) in [*((False, item) for item in order[:4]), *((True, item) for item in order)]:
        network, optimizer, examples = steps[layout][number]
        start = perf_counter()
        with autocast(network.device, precision):
            loss = network.losses(network.featurizer.collate(examples))["loss"]
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        seconds[layout] += counted * (perf_counter() - start)

    print(f"{len(sample)} dialogues, {options.encoder}, {precision}, {torch.get_num_threads()} threads")
    for layout in steps:
        print(f"{layout}: {tokens[layout]:,} tokens, {len(steps[layout])} steps, {seconds[layout]:.1f} s")
    print(f"One pass is {seconds['full_history'] / seconds['one_pass']:.2f} times faster.")


if __name__ == "__main__":
    main()
