# %% From a model to a plan, cell by cell. It also runs as a script.
import convrig
import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 32, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(32, 32, 7, padding=3, groups=32)
).to(device)
images = torch.randn(4, 3, 32, 32, device=device)

# %% Which convolutions does it run?
with convrig.capture(fused=True) as problems, torch.no_grad():
    expected = model(images)
print([problem.name for problem in problems])

# %% How fast can each one run, and is the result right? As a cell's last line, `results` shows as a table.
results = convrig.run(problems, fused=True)
frame = results.to_pandas()
print(frame[frame.best].groupby("shape").time_us.min())

# %% Write a plan of the kernels that are faster than PyTorch's own.
print(convrig.tune(problems, "plan.json"))

# %% Use it.
with convrig.apply("plan.json"), torch.no_grad():
    torch.testing.assert_close(model(images), expected, rtol=1e-2, atol=1e-2)
