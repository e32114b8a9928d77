import argparse
import sys
import time
from contextlib import closing

from compare import __doc__ as description
from compare.driver import Driver
from compare.scenes import SUITES, Scene, scene_names


def report(tally):
    for title, counts in tally.counts.items():
        print(f"\n{title}")
        for label, count in counts.most_common():
            print(f"  {count:>8,}  {label}")
    print("\nmisses of probabilistic answers at 95%")
    for plan, count in (+tally.chances).most_common():
        print(f"  {len(tally.misses.get(plan, [])):>8,}  of {count:,} by {plan}")


def cpu_seconds(driver):
    return time.process_time() + sum(worker.seconds for worker in driver.workers.values())


def main():
    parser = argparse.ArgumentParser("./dev compare", description=description)
    parser.add_argument("--queries", type=int, default=5000, help="judge at least so many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suite", choices=SUITES, help="play only its scenes")
    parser.add_argument("--copies", type=int, default=2, help="that must give identical answers")
    parser.add_argument("--scene", help="play only this one, as a fault names it")
    parser.add_argument("--query", type=int, help="of that scene, ask only this one")
    parser.add_argument("--verbose", action="store_true", help="name each scene and allowed miss")
    options = parser.parse_args()
    names = [options.scene] if options.scene else scene_names(options.seed)
    with closing(Driver(options.copies)) as driver:
        tally = driver.tally
        for name in (name for name in names if options.suite in (None, name.split(":")[0])):
            known, start = len(tally.faults), cpu_seconds(driver)
            driver.play(Scene(name), options.query)
            if options.verbose:
                print(f"{name}: {cpu_seconds(driver) - start:.1f} CPU s, {tally.queries} so far")
            print("".join(f"{fault}\n" for fault in tally.faults[known:]), end="", flush=True)
            if tally.queries >= options.queries:
                break
    faults = tally.all_faults()
    allowed = [f"allowed: {miss}" for misses in tally.misses.values() for miss in misses]
    print(*faults[len(tally.faults) :], *allowed * options.verbose, sep="\n")
    report(tally)
    print(f"\n{tally.queries:,} queries, {len(faults)} faults, {cpu_seconds(driver):.0f} CPU s")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
