// A server's queues and jobs. routes.c writes the data.

// A follower says nothing while a batch runs, and what waits grows older meanwhile.
function followersCard(followers, isFinal) {
  const statusOf = follower => (isFinal && isOpen(follower) ? {status: "stopped"} : follower);
  const ageOf = ({following, silent, status}) => following.waiting_seconds + (status === "running" ? silent : 0);
  return card("Following", table([
    ["Job", follower => follower.name],
    ["Status", follower => statusBadge(statusOf(follower))],
    ["#Batches", follower => formatCount(follower.following.batches)],
    ["#Consumed", follower => formatSize(follower.following.consumed_bytes)],
    ["#Waiting", follower => formatSize(follower.following.waiting_bytes)],
    ["#For up to", follower => (follower.following.waiting_bytes ? formatDuration(ageOf(follower) * 1e6) : "–")],
    ["#Last heard", follower => `${formatDuration(follower.silent * 1e6)} ago`],
    ["Output", follower => [follower.output, follower.following.held.map(({path, bytes, reason}) =>
      note(`${formatSize(bytes)} of ${path}: ${reason}`))]],
  ], followers));
}

views.server = ({socket, scheduler, queues, jobs, followers = [], isFinal, cause}) => {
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
    followers.length > 0 && followersCard(followers, isFinal),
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
