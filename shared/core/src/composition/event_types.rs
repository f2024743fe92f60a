//! Every type of event with its fields, for the OpenAPI document.

use strum::VariantArray;
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, Ref, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema, schema};

use crate::access::events::{AccessChanged, ChargeMoved};
use crate::campaign::CampaignCompleted;
use crate::coupon::redeem::CouponRedeemed;
use crate::erasure::UserErased;
use crate::event::EventType;
use crate::gift::events::{GiftGiven, GiftRevoked};
use crate::merge::UserMerged;
use crate::notice::{FreeTimeEnding, PointsExpiring};
use crate::points::events::{HoldEnded, HoldPlaced, PendingChanged, PointsChanged};

type Schemas = Vec<(String, RefOr<Schema>)>;

/// The schema of a type's `data` comes first, and then those that it refers to.
fn data_of(kind: EventType) -> Schemas {
    fn of<T: ToSchema>() -> Schemas {
        let mut schemas = vec![(T::name().into(), T::schema())];
        T::schemas(&mut schemas);
        schemas
    }

    match kind {
        EventType::GiftGiven => of::<GiftGiven>(),
        EventType::GiftRevoked => of::<GiftRevoked>(),
        EventType::CouponRedeemed => of::<CouponRedeemed>(),
        EventType::PointsChanged => of::<PointsChanged>(),
        EventType::HoldPlaced => of::<HoldPlaced>(),
        EventType::HoldEnded => of::<HoldEnded>(),
        EventType::PendingChanged => of::<PendingChanged>(),
        EventType::UserMerged => of::<UserMerged>(),
        EventType::UserErased => of::<UserErased>(),
        EventType::AccessChanged => of::<AccessChanged>(),
        EventType::ChargeMoved => of::<ChargeMoved>(),
        EventType::CampaignCompleted => of::<CampaignCompleted>(),
        EventType::PointsExpiring => of::<PointsExpiring>(),
        EventType::FreeTimeEnding => of::<FreeTimeEnding>(),
    }
}

/// Describes [`crate::event::feed::EventPage`].
#[derive(ToSchema)]
pub struct EventFeed {
    pub data: Vec<FeedEvent>,
    /// Null when there is nothing more for now. Until then a page may be short, or empty.
    pub next_cursor: Option<String>,
    /// Keep it, and pass it as `cursor` later to get what has happened since.
    pub resume_cursor: String,
}

pub struct FeedEvent;

impl PartialSchema for FeedEvent {
    fn schema() -> RefOr<Schema> {
        let event = |&kind: &EventType| {
            let name = data_of(kind).remove(0).0;
            let fields: [(_, RefOr<Schema>); 5] = [
                ("id", String::schema()),
                (
                    "type",
                    ObjectBuilder::new()
                        .schema_type(Type::String)
                        .enum_values(Some([kind.to_string()]))
                        .into(),
                ),
                ("user_id", schema!(Option<String>).into()),
                ("at", schema!(DateTime<Utc>).into()),
                ("data", Ref::from_schema_name(&name).into()),
            ];
            let event = ObjectBuilder::new().title(Some(format!("{name}Event")));
            fields
                .into_iter()
                .fold(event, |event, (name, field)| event.property(name, field).required(name))
        };
        EventType::VARIANTS.iter().map(event).fold(OneOfBuilder::new(), OneOfBuilder::item).into()
    }
}

impl ToSchema for FeedEvent {
    fn schemas(schemas: &mut Schemas) {
        schemas.extend(EventType::VARIANTS.iter().copied().flat_map(data_of));
    }
}
