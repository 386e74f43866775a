// What a comparison goes by, and the curve through a sweep.

if (data.work_unit)
  main.querySelector("header").append(note(`All energies and times are per ${data.work_unit}.`));

section({
  id: "fit",
  title: "The curve through the sweep",
  order: -1,
  when: data.fit,
  draw: () => [
    drawPredictions([data.fit]),
    note("Changes are against the highest setting. Bands are 95% intervals."),
  ],
});
