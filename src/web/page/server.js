// A server's queues and jobs. routes.c writes the data.

views.server = ({socket, scheduler, queues, jobs, isFinal, cause}) => {
  const having = (status, among = jobs) => among.filter(job => job.status === status);
  const inQueue = queue => jobs.filter(job => job.queue === queue.name);
  const slotsOf = among => sum(among, job => job.slots);
  // What a failed job left undone is red, in the stage that it had come to.
  const progress = (job, stage) => stackedBar([[job[stage], stage],
    [job.status === "failed" && (stage === "map" || job.map === 1) ? 1 - job[stage] : 0, "failed"]], 1);
  const ordered = [...jobs.filter(isOpen), ...jobs.filter(job => !isOpen(job)).reverse()];
  return [
    el("header", {}, el("h1", {}, "Server"), note(`${socket} · ${scheduler} scheduler`),
      isFinal && el("p", {id: "notice"}, "The server has ended", cause ? `: ${cause}` : ".")),
    tiles([
      ["Slots in use", formatCount(slotsOf(jobs))],
      ...["Running", "Queued", "Succeeded", "Failed", "Killed", "Stopped"]
        .map(label => [label, formatCount(having(label.toLowerCase()).length)]),
    ]),
    card("Queues", table([
      ["Queue", queue => queue.name],
      ["#Share", queue => formatPercent(queue.share, sum(queues, other => other.share))],
      ["#Limit", queue => formatPercent(queue.limit, 100)],
      ["#Running", queue => having("running", inQueue(queue)).length],
      ["#Queued", queue => having("queued", inQueue(queue)).length],
      ["#Slots", queue => slotsOf(inQueue(queue))],
      ["Of those in use", queue => stackedBar([[slotsOf(inQueue(queue)), "map"]], slotsOf(jobs))],
    ], queues)),
    card("Jobs", jobs.length ? table([
      ["#ID", job => job.id],
      ["Job", job => el("a", {href: `job?id=${job.id}`}, job.name)],
      ["Status", job => statusBadge(job)],
      ["Queue", job => job.queue],
      ["Priority", job => job.priority.toLowerCase()],
      ["#Slots", job => job.slots],
      ["Maps", job => progress(job, "map")],
      ["Reducers", job => progress(job, "reduce")],
      ["#Time", job => formatDuration(job.seconds * 1e6)],
      ["Output", job => [job.output, job.error && el("p", {class: "bad"}, job.error.split("\n")[0])]],
    ], ordered, 30) : note("None yet: ", el("code", {}, "faro submit"), " sends one.")),
  ];
};
