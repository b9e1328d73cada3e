//! Media types, checked against the card's input modes.

use triwire::{AgentCard, AgentSkill, ErrorKind, Part, Server, json};
use triwire_agents::Demo;
use triwire_tests::{Served, Setup, behaviours, json_behaviours};

use crate::support::assert_fails;

async fn taking(setup: Setup, card: AgentCard) -> Served {
    setup.start(Server::new(card, Demo), |server| server).await
}

fn file(media_type: &str) -> Part {
    Part::file("file", media_type, vec![1])
}

behaviours!(
    async fn a_part_of_a_type_that_the_card_lacks_is_refused(setup: Setup) {
        let agent = taking(setup, AgentCard::new("Text", "Takes text").with_default_input_modes(["text/plain"])).await;
        let sent = agent.send([Part::text("look"), file("image/png")]).await;
        assert_eq!(
            assert_fails(sent, ErrorKind::ContentTypeNotSupported, "image/png").field(),
            Some("message.parts[1]")
        );
        assert_fails(agent.send(json!({})).await, ErrorKind::ContentTypeNotSupported, "text/plain");
        assert_eq!(agent.task_count().await, 0);
        agent.task([Part::text("look"), file("Text/Plain; charset=utf-8")]).await;
    }

    async fn modes_may_be_wildcards_bare_text_or_those_of_a_skill(setup: Setup) {
        let skill = AgentSkill::new("read", "Read", "Reads", ["pdf"]).with_input_modes(["application/pdf"]);
        let agent =
            taking(setup, Demo::card().with_default_input_modes(["text", "image/*"]).with_skills([skill])).await;
        agent.task([Part::text("look"), file("text/markdown"), file("image/png"), file("application/pdf")]).await;
        assert_fails(agent.send(file("audio/ogg")).await, ErrorKind::ContentTypeNotSupported, "audio/ogg");
    }
);

json_behaviours!(
    async fn a_refused_media_type_is_a_400(setup: Setup) {
        let agent = taking(setup, Demo::card().with_default_input_modes(["text/plain"])).await;
        agent.raw.send_parts(json!([file("image/png")])).await.refused(-32005, 400);
    }
);
