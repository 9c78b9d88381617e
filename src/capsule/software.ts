import type { Pipeline } from "./pipeline.js";

/** The starter pipeline: analyst, designer, implementer, verifier. `test` is the command that runs the project's tests. */
export function softwarePipeline(options: { test: string; models?: Readonly<Record<string, string>> }): Pipeline {
  const model = (role: string): { model?: string } => (options.models?.[role] ? { model: options.models[role] } : {});
  return {
    name: "software",
    artifacts: {
      brief: "capsules/{task}/brief.md",
      design: "capsules/{task}/design.md",
      scenarios: "capsules/{task}/scenarios.md",
      report: "capsules/{task}/report.md",
    },
    requirements: {
      artifact: "brief",
      prefix: "R",
      tests: ["**/{test,tests,spec,__tests__}/**", "**/*[._]{test,spec}.*", "**/test[._]*"],
    },
    stop_conditions: [
      "The task needs a secret, or a decision that only its owner can make.",
      { max_changed_files: 40 },
      { max_returns: 3 },
    ],
    roles: {
      analyst: {
        stage: "analysis",
        instruction:
          "Turn the goal into a brief: the problem, what is out of scope, and requirements that can be tested.",
        ...model("analyst"),
        tools: ["list", "search", "read", "write"],
        outputs: ["brief"],
        next: ["designer"],
      },
      designer: {
        stage: "design",
        instruction: "Design the smallest change that meets the brief, and write a scenario for each requirement.",
        ...model("designer"),
        tools: ["list", "search", "read", "write"],
        inputs: ["brief"],
        outputs: ["design", "scenarios"],
        links: ["scenarios"],
        next: ["implementer"],
        back: ["analyst"],
      },
      implementer: {
        stage: "implementation",
        instruction:
          "Build the design, with a test for each scenario. If the brief or the design is wrong, send the task back.",
        ...model("implementer"),
        tools: ["list", "search", "read", "write", "edit", "remove", "run"],
        inputs: ["brief", "design", "scenarios"],
        // A handoff commits every file that git does not ignore, and these usually hold secrets.
        paths: ["**", "!.github/**", "!**/.env", "!**/.env*.local"],
        links: ["tests"],
        done: { tests: options.test },
        next: ["verifier"],
        back: ["designer", "analyst"],
      },
      verifier: {
        stage: "verification",
        instruction:
          "Judge the code and its tests against each requirement, and write a report. Mend nothing: send faults back.",
        ...model("verifier"),
        tools: ["list", "search", "read", "write", "run"],
        inputs: ["brief", "scenarios"],
        outputs: ["report"],
        links: ["tests", "report"],
        done: { tests: options.test },
        next: ["done"],
        back: ["implementer", "designer", "analyst"],
      },
    },
  };
}
